"""The records, a module for each family. Every module here is read for its RECORDS."""

import importlib
import pkgutil

RECORDS = {}
for module in pkgutil.iter_modules(__path__):
    for record in importlib.import_module(f"{__name__}.{module.name}").RECORDS:
        assert record.name not in RECORDS, f"{record.name} has two records"
        RECORDS[record.name] = record
