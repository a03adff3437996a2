"""Many rows over a season: counting them, calibration and yield."""
