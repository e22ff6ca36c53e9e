shared_module('meddler', 'meddler.c', name_prefix: '', include_directories: public_headers)
