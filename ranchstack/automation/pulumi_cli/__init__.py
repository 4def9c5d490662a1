"""The Pulumi CLI and SDK: the only package that uses their private or undocumented names."""
