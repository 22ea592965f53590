"""Each protocol turns a trial into tables."""
