allocators = []
foreach name : ['malloc', 'calloc', 'aligned_alloc', 'posix_memalign', 'free', 'mmap64',
                'munmap', 'pthread_create', 'pthread_join',
                'protobuf_c_message_unpack', 'protobuf_c_message_free_unpacked',
                'arena_alloc', 'arena_copy', 'arena_grow', 'arena_defer']
  allocators += '-Wl,--wrap=' + name
endforeach

sweep = declare_dependency(dependencies: tuner_internals,
  link_with: static_library('sweep', 'sweep.c', include_directories: test_headers,
    dependencies: [cmocka, test_support, tuner_internals]))

unit_tests += {
  'faults-allocations': with_helpers + {
    'sources': files('allocations.c', 'allocators.c') + rig,
    'needs': declare_dependency(dependencies: sweep, link_args: allocators),
  },
  'faults-kills': with_helpers + {
    'sources': files('kills.c') + rig,
    'needs': declare_dependency(dependencies: sweep,
      link_args: '-Wl,--wrap=child_spawn,--wrap=process_send'),
  },
  'faults-hosts': {
    'sources': files('hosts.c') + rig,
    'depends': helper_programs + [comma_locale],
    'env': with_helpers['env'] + with_comma_locale['env'],
  },
}
