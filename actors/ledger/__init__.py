"""The path ledger: small steps that each pass the identity gate can add up to a large drift.

``core`` hears each turn that the gate measured. ``chain`` composes their versors, and holds the product to the
session's budget. A breach is latched until an operator clears it.
"""
