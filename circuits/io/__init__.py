"""Files: users' tables and graphs, and what we save."""
