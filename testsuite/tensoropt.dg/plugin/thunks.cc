/* A thunk that adjusts a result is made late, and its loops are not yet in order. */
/* { dg-do compile } */
/* { dg-options "-O0 -fchecking=2" } */
struct named {
    virtual ~named() {}
};

struct layer {
    virtual layer *clone(int copies) = 0;
};

struct shared : virtual named, virtual layer {};

struct dense : named, layer {
    shared *copy;
    shared *clone(int copies) override;
};

shared *dense::clone(int copies)
{
    return copies ? copy : nullptr;
}
