"""Who can be compared with whom: the strata, named or found, and the people who have no comparison."""
