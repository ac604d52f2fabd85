#include "go_asm.h"
#include "textflag.h"

// This code is copied into another process, so it may refer to nothing outside its page.
//
// On entry, AX and the usual registers hold a system call, CX is the address of the instruction that would make it, and
// R11 is the address of the page. Like a system call, the code changes only AX, CX and R11 (and the flags).

// A function may keep data in this many bytes below the stack pointer.
#define RED_ZONE 128

// These are the places, above the stack pointer, of the arguments that SAVE has pushed, and of a buffer for stat.
#define SAVED_R10 8
#define SAVED_DX 16
#define SAVED_SI 24
#define SAVED_DI 32
#define BUFFER 56

#define SAVE \
	LEAQ  -(RED_ZONE+const_statBytes)(SP), SP; \
	PUSHQ CX;  \
	PUSHQ BX;  \
	PUSHQ DI;  \
	PUSHQ SI;  \
	PUSHQ DX;  \
	PUSHQ R10; \
	PUSHQ R8

#define RESTORE \
	POPQ R8;  \
	POPQ R10; \
	POPQ DX;  \
	POPQ SI;  \
	POPQ DI;  \
	POPQ BX;  \
	POPQ CX;  \
	LEAQ (RED_ZONE+const_statBytes)(SP), SP

#define MARKED_CALL \
	MOVL DI, DI; \
	MOVQ $(const_Mark<<32), CX; \
	ORQ  CX, DI; \
	SYSCALL

TEXT code<>(SB), NOSPLIT|NOFRAME, $0-0
	SAVE
	MOVQ R11, BX // the page
	MOVQ AX, R8  // the number of the call
	CMPB layout_off(BX), $0
	JNE  traced

	// The tracer needs a listing only once it has turned this code off.
	CMPL AX, $const_sysGetdents
	JNE  stat
	MARKED_CALL
	JMP  answered

	// Each call becomes newfstatat, which has a folder in DI, a path in SI, a buffer in DX and flags in R10.
stat:
	CMPB layout_paused(BX), $0
	JNE  traced
	CMPL AX, $const_sysFstatat
	JEQ  call
	CMPL AX, $const_sysOpenat
	JNE  older

	// A file is examined before it is opened, since to open a FIFO or a device has effects.
	CMPB  layout_opens(BX), $0
	JEQ   traced
	TESTL $const_writing, DX
	JNE   traced
	MOVQ  SP, DX
	ADDQ  $BUFFER, DX
	XORL  R10, R10
	JMP   call

older:
	MOVQ  SI, DX
	CMPL  AX, $const_sysFstat
	JNE   byPath
	TESTL DI, DI
	JMI   traced // To newfstatat, a negative descriptor may mean the working folder.
	LEAQ  layout_emptyPath(BX), SI
	MOVL  $const_atEmptyPath, R10
	JMP   call

byPath:
	MOVQ DI, SI
	MOVL $const_atCwd, DI
	XORL R10, R10
	CMPL AX, $const_sysStat
	JEQ  call
	CMPL AX, $const_sysLstat
	JNE  traced
	MOVL $const_atNoFollow, R10

call:
	MOVL $const_sysFstatat, AX
	MARKED_CALL

	// After these two results, the path is known to be readable or null.
	TESTQ AX, AX
	JEQ   readable
	CMPQ  AX, $const_notFound
	JNE   traced

readable:
	TESTQ SI, SI
	JEQ   byDescriptor
	CMPB  (SI), $0
	JEQ   byDescriptor

	// DI goes to the end of the path. R11 is set if the path has "..", and so could lead out of the library.
	MOVQ SI, DI
	XORL R11, R11

nextByte:
	CMPW (DI), $0x2e2e
	JNE  programs
	MOVL $1, R11

	// A path with "bin/" may be a search for a program. No byte past the path's end is read.
programs:
	CMPW (DI), $('b'|'i'<<8)
	JNE  step
	CMPB 2(DI), $'n'
	JNE  step
	CMPB 3(DI), $'/'
	JEQ  traced

step:
	INCQ  DI
	CMPB  (DI), $0
	JNE   nextByte
	TESTL R11, R11
	JNE   ending

	// R10 goes through the library's folders, and R11 through the path.
	LEAQ layout_library(BX), R10

nextFolder:
	CMPB (R10), $0
	JEQ  ending
	MOVQ SI, R11

compare:
	MOVB  (R10), CX
	INCQ  R10
	TESTB CX, CX
	JEQ   endOfFolder
	CMPB  CX, (R11)
	JNE   skipFolder
	INCQ  R11
	JMP   compare

skipFolder:
	INCQ R10
	CMPB -1(R10), $0
	JNE  skipFolder
	JMP  nextFolder

endOfFolder:
	CMPB (R11), $0
	JEQ  inLibrary
	CMPB (R11), $'/'
	JNE  nextFolder

inLibrary:
	TESTQ AX, AX
	JEQ   mode
	CMPB  layout_startUp(BX), $0
	JEQ   traced
	JMP   answered

ending:
	CMPL    R8, $const_sysOpenat
	JEQ     traced
	SUBQ    $2, DI
	CMPQ    DI, SI
	JCS     traced // The path is too short to tell.
	MOVWLZX (DI), CX
	LEAQ    layout_endings(BX), R10

nextEnding:
	CMPW CX, (R10)
	JEQ  traced
	ADDQ $2, R10
	CMPW -2(R10), $0
	JNE  nextEnding
	TESTQ AX, AX
	JNE   traced

mode:
	MOVL const_statMode(DX), CX
	ANDL $(const_typeMask|0o111), CX
	CMPL CX, $const_typeFile
	JEQ  times
	ANDL $const_typeMask, CX
	CMPL CX, $const_typeFolder
	JNE  traced

byDescriptor:
	TESTQ AX, AX
	JNE   traced

times:
	MOVQ layout_recent(BX), CX
	CMPQ const_statAccessed(DX), CX
	JGE  traced
	CMPQ const_statModified(DX), CX
	JGE  traced
	CMPQ const_statChanged(DX), CX
	JGE  traced

	MOVQ const_statDevice(DX), CX
	LEAQ (layout_devices-16)(BX), R10

nextDevice:
	ADDQ $16, R10
	CMPQ (R10), $0
	JEQ  traced
	CMPQ CX, (R10)
	JNE  nextDevice
	MOVQ 8(R10), CX
	MOVQ CX, const_statDevice(DX)

	CMPL  R8, $const_sysOpenat
	JNE   answered
	MOVQ  SP, CX
	MOVQ  SAVED_DI(CX), DI
	MOVQ  SAVED_SI(CX), SI
	MOVQ  SAVED_DX(CX), DX
	MOVQ  SAVED_R10(CX), R10
	MOVQ  R8, AX
	MARKED_CALL
	TESTQ AX, AX
	JMI   traced

answered:
	MOVL $const_callBytes, R11
	JMP  leave

traced:
	MOVQ R8, AX
	XORL R11, R11

leave:
	RESTORE
	ADDQ R11, CX
	JMP  CX

// func codeAddress() *[codeBytes]byte
TEXT ·codeAddress(SB), NOSPLIT, $0-8
	LEAQ code<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
