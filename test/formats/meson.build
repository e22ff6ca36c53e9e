# Compiling is the test. The rest of this folder is for pytest.
static_library('stored-numbers', 'stored_numbers.c',
  include_directories: [public_headers, private_headers])
