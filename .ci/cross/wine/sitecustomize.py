"""Wine 8 lacks CopyFile2. Without it, shutil copies in Python."""

import _winapi

del _winapi.CopyFile2
