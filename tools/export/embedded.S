/* Puts the stubs, and the fixed parts of an exported header, into the command. */
.macro embed name, file
	.balign 8
	.globl \name
	.hidden \name
\name:
	.quad 2f - 1f
1:
.ifnb \file
	.incbin "\file"
.endif
2:
	.byte 0
.endm

	.section .rodata
	embed common_declarations, stub/net.h
	embed cpu_declarations, stub/cpu.h
	embed cuda_declarations, stub/cuda.h
	embed native_stub, native.stub
	embed cuda_stub, cuda.stub
#ifdef HAVE_FOREIGN_STUB
	embed foreign_stub, foreign.stub
#else
	embed foreign_stub
#endif

	.section .note.GNU-stack, "", %progbits
