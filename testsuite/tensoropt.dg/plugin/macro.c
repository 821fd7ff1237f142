/* { dg-do compile } */
/* { dg-options "-O2 -no-integrated-cpp" } */
#ifndef __TENSOROPT__
#error "the macro is not defined"
#endif
#if !__has_attribute(tensoropt)
#error "the attribute is not known"
#endif
