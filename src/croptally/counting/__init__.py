"""The `Counter`: its settings, the papers' rules, the stage vote and the evidence."""
