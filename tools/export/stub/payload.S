/* Reserves the sections that `tensorsched export` fills in, and lists their addresses. */
#include "payload.h"

	.section SETTINGS_SECTION, "a", %progbits
	.balign 8
exported_settings:
	.byte 0

/* It is marked as data. Linkers for AArch64 rewrite instructions to avoid a CPU's errata, and would
 * take the kernels' constants for some. */
	.section CODE_SECTION, "ax", %progbits
	.balign 64
exported_kernels:
	.byte 0

	.section MODULE_SECTION, "a", %progbits
	.balign 64
exported_module:
	.byte 0

	.section ROOM_SECTION, "aw", %nobits
	.balign 64
exported_room:
	.zero 1

	.section .data.rel.ro, "aw", %progbits
	.balign 8
	.globl payload
payload:
	.quad exported_settings, exported_kernels, exported_module, exported_room

	.section .note.GNU-stack, "", %progbits
