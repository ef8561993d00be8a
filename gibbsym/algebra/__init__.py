"""The normal form, signs and compact forms."""
