"""ROS 1 and ROS 2 bags. `files` works without the `ros` extra; the rest needs it."""
