package duck

/*
#include <stdint.h>
#include <stdlib.h>

void penstockBind(void *info);
void penstockInit(void *info);
void penstockLocalInit(void *info);
void penstockScan(void *info, void *chunk);
void penstockRelease(void *handle);
*/
import "C"

import (
	"fmt"
	"runtime/cgo"
	"unsafe"

	api "github.com/duckdb/duckdb-go-bindings"
)

// register makes v's parts a table function without arguments, and returns its name.
func (s *Session) register(v View) (string, error) {
	s.scans++
	name := fmt.Sprintf("penstock_scan_%d", s.scans)
	function := api.CreateTableFunction()
	defer api.DestroyTableFunction(&function)
	api.TableFunctionSetName(function, name)
	api.TableFunctionSetExtraInfo(function, newHandle(&source{s, v}), C.penstockRelease)
	api.TableFunctionSetBind(function, C.penstockBind)
	api.TableFunctionSetInit(function, C.penstockInit)
	api.TableFunctionSetLocalInit(function, C.penstockLocalInit)
	api.TableFunctionSetFunction(function, C.penstockScan)
	api.TableFunctionSupportsProjectionPushdown(function, true)
	if api.RegisterTableFunction(s.conn, function) != api.StateSuccess {
		return "", fmt.Errorf("%w: cannot register %s", ErrInternal, name)
	}
	return name, nil
}

//export penstockBind
func penstockBind(pointer unsafe.Pointer) {
	info := api.BindInfo{Ptr: pointer}
	src := handleValue(api.BindGetExtraInfo(info)).(*source)
	if err := src.guard(func() error { return src.declare(info) }); err != nil {
		api.BindSetError(info, err.Error())
	}
}

//export penstockInit
func penstockInit(pointer unsafe.Pointer) {
	info := api.InitInfo{Ptr: pointer}
	src := handleValue(api.InitGetExtraInfo(info)).(*source)
	columns := make([]int, api.InitGetColumnCount(info))
	for i := range columns {
		columns[i] = int(api.InitGetColumnIndex(info, api.IdxT(i)))
	}
	api.InitSetMaxThreads(info, api.IdxT(src.parallelism()))
	api.InitSetInitData(info, newHandle(&scan{source: src, columns: columns}), C.penstockRelease)
}

//export penstockLocalInit
func penstockLocalInit(pointer unsafe.Pointer) {
	api.InitSetInitData(api.InitInfo{Ptr: pointer}, newHandle(new(scanner)), C.penstockRelease)
}

//export penstockScan
func penstockScan(pointer, chunk unsafe.Pointer) {
	info := api.FunctionInfo{Ptr: pointer}
	shared := handleValue(api.FunctionGetInitData(info)).(*scan)
	local := handleValue(api.FunctionGetLocalInitData(info)).(*scanner)
	if err := local.next(shared, api.DataChunk{Ptr: chunk}); err != nil {
		api.FunctionSetError(info, err.Error())
	}
}

//export penstockRelease
func penstockRelease(pointer unsafe.Pointer) {
	if local, ok := handleValue(pointer).(*scanner); ok {
		local.close()
	}
	(*cgo.Handle)(pointer).Delete()
	C.free(pointer)
}

// newHandle returns C memory that stands for value until penstockRelease.
func newHandle(value any) unsafe.Pointer {
	pointer := C.malloc(C.sizeof_uintptr_t)
	*(*cgo.Handle)(pointer) = cgo.NewHandle(value)
	return pointer
}

func handleValue(pointer unsafe.Pointer) any { return (*cgo.Handle)(pointer).Value() }
