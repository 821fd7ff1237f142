/* { dg-do compile } */
#ifndef __TENSOROPT__
#error "the macro is not defined"
#endif
#if !__has_attribute(tensoropt)
#error "the attribute is not known"
#endif
