"""Where the aircraft was, from subtitles, photos and MAVLink."""
