"""From identities to counts: the stage vote, counting rules, ranges and calibration."""
