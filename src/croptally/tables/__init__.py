"""MOT files and users' sheets."""
