"""How `AutoImputer` trains its members and weighs them.

Each member is first fitted without some rows, on which it is scored, and then takes those rows
in at a small part of a new fit's cost. `earlier` is that first fit wherever it appears.
"""
