"""The functions of libclang's C interface that the front end calls.

The wheel's own Python classes check every result and lack the operator kinds. These plain bindings are
several times faster, and speed matters because every node of every routine crosses this border.
"""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_double, c_int, c_longlong, c_uint, c_ulong, c_ulonglong, c_void_p
from functools import cache
from typing import Any

from hotloop.errors import MissingToolError


class RawCursor(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("xdata", c_int),
        ("first", c_void_p),
        ("second", c_void_p),
        ("unit", c_void_p),
    )


class RawType(ctypes.Structure):
    _fields_ = (("kind", c_int), ("identity", c_void_p), ("unit", c_void_p))


class RawString(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


class RawLocation(ctypes.Structure):
    _fields_ = (("manager", c_void_p), ("options", c_void_p), ("code", c_uint))


class RawRange(ctypes.Structure):
    _fields_ = (("manager", c_void_p), ("options", c_void_p), ("start", c_uint), ("end", c_uint))


class RawToken(ctypes.Structure):
    _fields_ = (("kind", c_uint), ("code", c_uint), ("length", c_uint), ("spare", c_uint), ("data", c_void_p))


class RawRanges(ctypes.Structure):
    _fields_ = (("count", c_uint), ("ranges", POINTER(RawRange)))


class RawUnsavedFile(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("contents", c_char_p), ("length", c_ulong))


ChildVisitor = ctypes.CFUNCTYPE(c_int, RawCursor, RawCursor, ctypes.py_object)
FieldVisitor = ctypes.CFUNCTYPE(c_int, RawCursor, ctypes.py_object)
FileVisitor = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_uint, ctypes.py_object)

# Result and argument types, then the functions that have them.
_SIGNATURES: tuple[tuple[Any, tuple[Any, ...], str], ...] = (
    (c_void_p, (c_int, c_int), "createIndex"),
    (
        c_int,
        (c_void_p, c_char_p, c_void_p, c_int, c_void_p, c_uint, c_uint, c_void_p),
        "parseTranslationUnit2",
    ),
    (
        None,
        (c_void_p,),
        "disposeIndex disposeTranslationUnit disposeDiagnostic disposeSourceRangeList EvalResult_dispose",
    ),
    (RawCursor, (c_void_p,), "getTranslationUnitCursor"),
    (c_uint, (RawCursor, ChildVisitor, ctypes.py_object), "visitChildren"),
    (c_uint, (RawType, FieldVisitor, ctypes.py_object), "Type_visitFields"),
    (None, (c_void_p, FileVisitor, ctypes.py_object), "getInclusions"),
    (
        RawCursor,
        (RawCursor,),
        "getCursorReferenced getCursorDefinition getCanonicalCursor getCursorSemanticParent "
        "getSpecializedCursorTemplate Cursor_getVarDeclInitializer",
    ),
    (
        c_int,
        (RawCursor,),
        "getCursorBinaryOperatorKind getCursorUnaryOperatorKind getCursorTLSKind getCursorLinkage "
        "Cursor_getNumArguments Cursor_hasVarDeclGlobalStorage Cursor_isBitField Cursor_isDynamicCall "
        "Cursor_isAnonymousRecordDecl Cursor_isMacroFunctionLike Cursor_isVariadic isCursorDefinition "
        "CXXMethod_isStatic CXXMethod_isVirtual CXXMethod_isDefaulted CXXMethod_isCopyAssignmentOperator "
        "CXXMethod_isMoveAssignmentOperator CXXConstructor_isCopyConstructor "
        "CXXConstructor_isMoveConstructor CXXMethod_isConst CXXField_isMutable",
    ),
    (RawCursor, (RawCursor, c_uint), "Cursor_getArgument"),
    (RawString, (RawCursor,), "getCursorSpelling getCursorUSR"),
    (None, (c_void_p, RawRange, c_void_p, c_void_p), "tokenize"),
    (None, (c_void_p, c_void_p, c_uint), "disposeTokens"),
    (RawString, (c_void_p, RawToken), "getTokenSpelling"),
    (RawType, (RawCursor,), "getCursorType getCursorResultType getEnumDeclIntegerType"),
    (RawRange, (RawCursor,), "getCursorExtent"),
    (RawLocation, (RawCursor,), "getCursorLocation"),
    (c_void_p, (RawCursor,), "Cursor_Evaluate"),
    (
        c_int,
        (c_void_p,),
        "EvalResult_getKind EvalResult_isUnsignedInt getDiagnosticSeverity getNumDiagnostics",
    ),
    (c_longlong, (c_void_p,), "EvalResult_getAsLongLong"),
    (c_ulonglong, (c_void_p,), "EvalResult_getAsUnsigned"),
    (c_double, (c_void_p,), "EvalResult_getAsDouble"),
    (RawType, (RawType,), "getCanonicalType getPointeeType getArrayElementType Type_getValueType"),
    (RawType, (RawType, c_uint), "getArgType Type_getTemplateArgumentAsType"),
    (c_int, (RawType,), "Type_getNumTemplateArguments"),
    (c_int, (RawType,), "isConstQualifiedType isVolatileQualifiedType isRestrictQualifiedType isPODType"),
    (c_longlong, (RawType,), "Type_getSizeOf getArraySize"),
    (RawString, (RawType,), "getTypeSpelling"),
    (RawCursor, (RawType,), "getTypeDeclaration"),
    (c_char_p, (RawString,), "getCString"),
    (None, (RawString,), "disposeString"),
    (None, (RawLocation, c_void_p, c_void_p, c_void_p, c_void_p), "getExpansionLocation"),
    (c_int, (RawLocation,), "Location_isInSystemHeader"),
    (RawLocation, (c_void_p, c_void_p, c_uint), "getLocationForOffset"),
    (RawString, (c_void_p,), "getFileName getDiagnosticSpelling"),
    (c_void_p, (c_void_p, c_char_p), "getFile"),
    (c_void_p, (c_void_p, c_uint), "getDiagnostic"),
    (RawLocation, (c_void_p,), "getDiagnosticLocation"),
    (POINTER(RawRanges), (c_void_p, c_void_p), "getSkippedRanges"),
)


class Library:
    """The functions above as attributes, without their `clang_` prefix."""

    def __getattr__(self, name: str) -> Any:
        function = _functions()[name]
        setattr(self, name, function)
        return function


@cache
def _functions() -> dict[str, Any]:
    from clang.cindex import conf

    try:
        shared = ctypes.CDLL(conf.get_filename())
    except OSError as error:
        raise MissingToolError(f"libclang could not be loaded ({error}). Reinstall hotloop.") from error
    functions = {}
    for result, arguments, names in _SIGNATURES:
        for name in names.split():
            functions[name] = function = shared[f"clang_{name}"]
            function.restype, function.argtypes = result, arguments
    return functions


clang = Library()


def string(raw: RawString) -> str:
    text: bytes = clang.getCString(raw) or b""
    clang.disposeString(raw)
    return text.decode("utf-8", "surrogateescape")


def position(location: RawLocation) -> tuple[int, int]:
    """A file's handle and an offset in it. Anything that a macro produced lies at the macro's name."""
    file, offset = c_void_p(), c_uint()
    clang.getExpansionLocation(location, ctypes.byref(file), None, None, ctypes.byref(offset))
    return file.value or 0, offset.value


def ends(extent: RawRange) -> tuple[RawLocation, RawLocation]:
    return (
        RawLocation(extent.manager, extent.options, extent.start),
        RawLocation(extent.manager, extent.options, extent.end),
    )
