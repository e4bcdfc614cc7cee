"""From a checked study and its runs to a result, on this machine or on a cluster."""
