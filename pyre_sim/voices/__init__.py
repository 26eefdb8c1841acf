"""Pyre's buildings and fires, with signs, people and announcements that tell the way in English."""
