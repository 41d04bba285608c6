package registry

import (
	"errors"
	"fmt"
)

// Code is a kind of refusal, by its number in Confluent's API. An *Error matches its code.
type Code int //nolint:errname // it is an error only as a target for errors.Is, like syscall.Errno

// The codes.
const (
	ErrSubjectNotFound       Code = 40401
	ErrVersionNotFound       Code = 40402
	ErrSchemaNotFound        Code = 40403
	ErrSubjectSoftDeleted    Code = 40404
	ErrSubjectNotSoftDeleted Code = 40405
	ErrVersionSoftDeleted    Code = 40406
	ErrVersionNotSoftDeleted Code = 40407
	ErrNoSubjectConfig       Code = 40408
	ErrNoSubjectMode         Code = 40409
	ErrIncompatible          Code = 409
	ErrInvalidSchema         Code = 42201
	ErrInvalidVersion        Code = 42202
	ErrInvalidLevel          Code = 42203
	ErrInvalidMode           Code = 42204
	ErrNotPermitted          Code = 42205
	ErrReferenced            Code = 42206
	ErrInvalidSubject        Code = 42208
	ErrTooLarge              Code = 42209
)

func (c Code) Error() string { return fmt.Sprintf("registry error %d", int(c)) }

// Status returns the HTTP status that goes with the code: its first three digits.
func (c Code) Status() int {
	for c > 999 {
		c /= 10
	}
	return int(c)
}

// Errorf returns a refusal with this code.
func (c Code) Errorf(format string, args ...any) error {
	return &Error{Code: c, Message: fmt.Sprintf(format, args...)}
}

// Error is a refusal, as Confluent's API spells it.
type Error struct {
	Code    Code   `json:"error_code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Code }

// IsNotFound reports whether err is about a subject, version or schema that does not exist.
func IsNotFound(err error) bool {
	return errors.Is(err, ErrSubjectNotFound) || errors.Is(err, ErrVersionNotFound) || errors.Is(err, ErrSchemaNotFound)
}
