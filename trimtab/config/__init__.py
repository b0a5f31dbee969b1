"""From flags, environment and files to one checked `Setup`."""
