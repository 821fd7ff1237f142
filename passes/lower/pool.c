/* A table of slots, each with a lock and the address of its block.  Nothing waits for a lock, so a
   signal handler may claim a block while the code that it interrupted holds another. */
#include "passes/lower/pool.h"

#include "passes/ir/target.h"
#include "passes/lower/system.h"

#include <sys/mman.h>
#include <sys/syscall.h>

enum { SLOTS = 512, SLOT_BYTES = 64, LOCK = 0, BLOCK = 8, HUGE_PAGE = 2 << 20, PAGE = 4096 };

/* Objects built by different versions may be linked together, so a new layout needs a new name. */
static const char TABLE[] = "tensoropt.pool.1";

static value claim_slot(struct builder *b)
{
    value table = static_bytes(b, TABLE, SLOTS * SLOT_BYTES), slot = copy_of(b, table);
    begin_loop(b);
    value was_locked = variable(b, SCALAR_I64, 1);
    assign(b, was_locked, load(b, SCALAR_I64, 1, slot, LOCK));
    begin_if(b, binary(b, OP_EQ, was_locked, integer(b, 0)), 1);
    assign(b, was_locked, atomic_exchange(b, slot, LOCK, integer(b, 1)));
    end_block(b);
    break_if(b, binary(b, OP_EQ, was_locked, integer(b, 0)));
    assign(b, slot, binary(b, OP_ADD, slot, integer(b, SLOT_BYTES)));
    value end = binary(b, OP_ADD, table, integer(b, SLOTS * SLOT_BYTES));
    give_up_if(b, binary(b, OP_EQ, slot, end), "all scratch memory is in use");
    end_block(b);
    return slot;
}

/* On huge pages a packed block spreads evenly over the cache, and takes few TLB entries. */
static value map_block(struct builder *b, struct pool_claim claim)
{
    value mapped = system_call(
        b, SYS_mmap,
        (value[]){integer(b, 0), integer(b, POOL_BLOCK_BYTES + HUGE_PAGE - PAGE),
                  integer(b, PROT_READ | PROT_WRITE), integer(b, MAP_PRIVATE | MAP_ANONYMOUS),
                  integer(b, -1), integer(b, 0), NULL});
    begin_if(b, binary(b, OP_LT, mapped, integer(b, 0)), -1);
    lower_pool_release(b, claim);
    give_up_if(b, constant(b, SCALAR_BOOL, 1, true), "scratch memory cannot be mapped");
    end_block(b);
    value block = binary(b, OP_AND, binary(b, OP_ADD, mapped, integer(b, HUGE_PAGE - 1)),
                         integer(b, -HUGE_PAGE));
    system_call(b, SYS_madvise,
                (value[]){block, integer(b, POOL_BLOCK_BYTES), integer(b, MADV_HUGEPAGE), NULL});
    return block;
}

struct pool_claim lower_pool_claim(struct builder *b)
{
    if (!b->kernel->target->has_pool)
        give_up_if(b, constant(b, SCALAR_BOOL, 1, true), "there is no scratch memory");
    struct pool_claim claim = {.slot = claim_slot(b)};
    claim.block = copy_of(b, load(b, SCALAR_I64, 1, claim.slot, BLOCK));
    begin_if(b, binary(b, OP_EQ, claim.block, integer(b, 0)), -1);
    assign(b, claim.block, map_block(b, claim));
    store(b, claim.slot, BLOCK, claim.block);
    end_block(b);
    return claim;
}

void lower_pool_release(struct builder *b, struct pool_claim claim)
{
    atomic_release(b, claim.slot, LOCK, integer(b, 0));
}
