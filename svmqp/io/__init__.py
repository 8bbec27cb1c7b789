"""Files in and out: data as people save it, and the coding that turns it into X and y."""
