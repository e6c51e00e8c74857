# Writes fftw3.f, fftw3.f03 and fftw3-mpi.f03 from the C headers, so that each name stands once.

# A list of NAME=VALUE, for the integers of a header.
function(read_constants header result)
  file(STRINGS ${header} lines REGEX "^(#define|  )? *FFTW_[A-Z0-9_]+ (= )?\\(?-?[0-9][0-9a-fx]*u?[),]?$")
  set(constants "")
  foreach(line IN LISTS lines)
    string(REGEX MATCH "(FFTW_[A-Z0-9_]+) [=( ]*(-?[0-9a-fx]+)" line "${line}")
    math(EXPR value ${CMAKE_MATCH_2})
    list(APPEND constants ${CMAKE_MATCH_1}=${value})
  endforeach()
  set(${result} ${constants} PARENT_SCOPE)
endfunction()

# The Fortran type of a C type. R is the real type and @ the prefix of the precision.
function(fortran_type c_type result)
  set(types
    "^(int|unsigned|MPI_Comm)\\*?$" "integer(C_INT)"
    "^ptrdiff_t" "integer(C_INTPTR_T)"
    "^size_t" "integer(C_SIZE_T)"
    "^double" "real(C_DOUBLE)"
    "^R\\*" "real(C_<REAL>)"
    "^@complex" "complex(C_<REAL>_COMPLEX)"
    "^@r2r_kind" "integer(C_FFTW_R2R_KIND)"
    "^@iodim64" "type(<fftw>_iodim64)"
    "^@iodim" "type(<fftw>_iodim)"
    "^char" "character(C_CHAR)"
    "_func$" "type(C_FUNPTR)"
    "^(@plan|void\\*|FILE\\*)$" "type(C_PTR)")
  while(types)
    list(POP_FRONT types pattern type)
    if(c_type MATCHES "${pattern}")
      set(${result} ${type} PARENT_SCOPE)
      return()
    endif()
  endwhile()
  message(FATAL_ERROR "no Fortran type for '${c_type}'")
endfunction()

function(fortran_interface returned name parameters result)
  string(REPLACE "," ";" parameters "${parameters}")
  list(REMOVE_ITEM parameters void)
  set(symbol ${name})
  set(arguments "")
  set(declarations "")
  foreach(parameter IN LISTS parameters)
    string(REGEX MATCH "^ *(const )?([^ ]+) ([a-z0-9_]+)$" parameter "${parameter}")
    set(constant "${CMAKE_MATCH_1}")
    set(c_type ${CMAKE_MATCH_2})
    set(argument ${CMAKE_MATCH_3})
    fortran_type(${c_type} type)
    if(NOT c_type MATCHES "\\*$" OR type STREQUAL "type(C_PTR)")
      string(APPEND type ", value")
    elseif(constant)
      string(APPEND type ", dimension(*), intent(in)")
    elseif(c_type MATCHES "^(double|ptrdiff_t)")
      string(APPEND type ", intent(out)")
    else()
      string(APPEND type ", dimension(*)")
    endif()
    if(c_type STREQUAL MPI_Comm)
      set(symbol ${name}_f03)
    endif()
    list(APPEND arguments ${argument})
    string(APPEND declarations "      ${type} :: ${argument}\n")
  endforeach()
  set(unit subroutine)
  if(NOT returned STREQUAL void)
    set(unit function)
    string(REGEX REPLACE ".*\\*$" "void*" returned ${returned})
    fortran_type(${returned} type)
    string(APPEND declarations "      ${type} :: <fftw>_${name}\n")
  endif()
  list(JOIN arguments "," arguments)
  set(${result} "    ${unit} <fftw>_${name} &\n        (${arguments}) &
        bind(C, name='<fftw>_${symbol}')\n      import\n${declarations}    end ${unit}\n" PARENT_SCOPE)
endfunction()

# `opening` comes first, and `types` before the interfaces of each precision.
function(write_fortran_2003 file header declarations opening types)
  read_constants(${header} constants)
  list(TRANSFORM constants REPLACE "(.+)=(.+)" "  integer(C_INT), parameter :: \\1 = \\2\n")
  list(TRANSFORM constants REPLACE "C_INT(.*DEFAULT_BLOCK)" "C_INTPTR_T\\1")
  string(JOIN "" text "${opening}" ${constants})
  file(READ ${declarations} source)
  string(REGEX REPLACE "DFFT_FFTW\\(([a-z0-9_]+)\\)" "@\\1" source "${source}")
  string(REPLACE DFFT_FFTW_REAL R source "${source}")
  string(REPLACE ",\n   " "," source "${source}")
  string(REGEX MATCHALL "\n[^ \n]+ @[a-z0-9_]+\\([^()]*\\)" functions "${source}")
  set(block "${types}  interface\n")
  foreach(function IN LISTS functions)
    string(REGEX MATCH "\n([^ ]+) @([a-z0-9_]+)\\((.*)\\)" function "${function}")
    fortran_interface(${CMAKE_MATCH_1} ${CMAKE_MATCH_2} "${CMAKE_MATCH_3}" interface)
    string(APPEND block "${interface}")
  endforeach()
  set(prefixes fftw fftwf)
  set(reals DOUBLE FLOAT)
  foreach(prefix real IN ZIP_LISTS prefixes reals)
    string(REPLACE <fftw> ${prefix} part "${block}  end interface\n")
    string(REPLACE <REAL> ${real} part "${part}")
    string(APPEND text "${part}")
  endforeach()
  file(CONFIGURE OUTPUT ${file} CONTENT "${text}")
endfunction()

function(write_fortran_interfaces from to)
  set(notice "! dfft's Fortran form of the interface of FFTW 3.3. SPDX-License-Identifier: BSD-3-Clause\n")
  read_constants(${from}/fftw3.h constants)
  list(TRANSFORM constants REPLACE "(.+)=(.+)" "      integer \\1\n      parameter (\\1=\\2)\n")
  string(JOIN "" text "${notice}" ${constants})
  file(CONFIGURE OUTPUT ${to}/fftw3.f CONTENT "${text}")

  set(iodim "  type, bind(C) :: <fftw>_iodim\n    integer(C_INT) :: n, is, os\n  end type\n")
  string(REPLACE "iodim\n    integer(C_INT)" "iodim64\n    integer(C_INTPTR_T)" iodim64 "${iodim}")
  write_fortran_2003(${to}/fftw3.f03 ${from}/fftw3.h ${from}/fftw3-serial.inc
    "${notice}  integer, parameter :: C_FFTW_R2R_KIND = C_INT\n" "${iodim}${iodim64}")
  write_fortran_2003(${to}/fftw3-mpi.f03 ${from}/fftw3-mpi.h ${from}/fftw3-mpi.inc
    "${notice}  include 'fftw3.f03'\n" "")
  file(GLOB headers ${from}/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
endfunction()
