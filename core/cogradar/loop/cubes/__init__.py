"""The loop of a radar with a waveform. Nothing here is imported without one."""
