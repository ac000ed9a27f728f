"""Set a threshold on a site's own labelled images."""
