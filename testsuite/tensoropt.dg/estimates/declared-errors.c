/* Costs are checked where they are written, whether or not the function is called. */
void unknown(int n) __attribute__((tensoropt("flops = 2*m"))); /* { dg-error "1:11: unknown name 'm'" } */
void syntax(int n) __attribute__((tensoropt("flops = (n"))); /* { dg-error "1:11: expected '.'" } */
__attribute__((tensoropt("a = b; b = a; flops = a"))) void cycle(int n) {} /* { dg-error "a cycle" } */
