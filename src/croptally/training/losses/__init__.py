"""What each network is taught to minimise."""
