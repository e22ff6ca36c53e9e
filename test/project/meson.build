# Compiling is the test. The rest of this folder is for pytest.
static_library('layouts', 'layouts.c', include_directories: public_headers)
