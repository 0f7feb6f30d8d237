"""What the scripts and the tests share: pinned tools, a scripted model and a real Pi to drive."""
