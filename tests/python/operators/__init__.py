"""The operator rig: each operator has one record in `families`, which drives every check here."""
