"""Texas Instruments' mmWave radars: their configs, their boards, and DCA1000 captures."""
