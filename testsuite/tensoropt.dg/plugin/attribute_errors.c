/* { dg-do compile } */
__attribute__((tensoropt("of"))) void a(void); /* { dg-error "did you mean 'off'" } */
__attribute__((tensoropt(1))) void b(void);    /* { dg-error "takes a string" } */
__attribute__((tensoropt("off"))) int c;       /* { dg-error "only to functions" } */
__attribute__((tensoropt("report"))) void d(void); /* { dg-error "is for a whole file" } */
__attribute__((tensoropt("sizes = n=many"))) void e(void); /* { dg-error "needs a whole number" } */
__attribute__((tensoropt(" OFF ;\r\n sizes = n = 5, m=6;"))) void f(void);
