"""The harvest of the coming weeks: observations → weeks → candidates → their blend → an outlook."""
