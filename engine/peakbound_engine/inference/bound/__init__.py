"""Upper bounds for any partial state, from weighted mini-buckets."""
