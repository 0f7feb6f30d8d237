"""What a request holds and lacks, what fits, and how it is delivered."""
