"""A bad record and a replay: Evenkeel and a Deployment through the same incident."""
