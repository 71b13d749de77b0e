"""Works out how a folder of sources is built, run, timed and checked, for `hotloop init`."""
