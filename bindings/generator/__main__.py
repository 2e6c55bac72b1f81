"""Writes the operators of a libmxnet.so as the functions of a language.

Usage: python bindings/generator LANGUAGE LIBMXNET FOLDER
The module LANGUAGE.py beside this one has `files(operators)`, which maps paths to their texts.
"""

import importlib
import sys
from pathlib import Path

from registry import read_operators

if len(sys.argv) != 4:
    sys.exit(__doc__)
language, library, folder = sys.argv[1:]
for name, text in importlib.import_module(language).files(read_operators(library)).items():
    path = Path(folder, name)
    if not path.exists() or path.read_text("utf-8") != text:  # So that nothing is rebuilt in vain.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
