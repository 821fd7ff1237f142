/* GCC's headers, in an order that works, and all that differs between its versions. */
#ifndef TENSOROPT_GCC_H
#define TENSOROPT_GCC_H

#include "gcc-plugin.h"

#include "tree.h"
#include "memmodel.h"
#include "backend.h"
#include "rtl.h"
#include "target.h"
#include "tm_p.h"
#include "gimple.h"
#include "cfghooks.h"
#include "tree-pass.h"
#include "ssa.h"
#include "cgraph.h"
#include "context.h"
#include "diagnostic.h"
#include "fold-const.h"
#include "stor-layout.h"
#include "attribs.h"
#include "asan.h"
#include "calls.h"
#include "cfganal.h"
#include "cfgloop.h"
#include "cfgexpand.h"
#include "gimple-iterator.h"
#include "gimple-fold.h"
#include "gimple-walk.h"
#include "gimplify.h"
#include "gimplify-me.h"
#include "internal-fn.h"
#include "langhooks.h"
#include "omp-general.h"
#include "gomp-constants.h"
#include "opts.h"
#include "output.h"
#include "toplev.h"
#include "alloc-pool.h"
#include "symbol-summary.h"
#include "ipa-param-manipulation.h"
#include "symtab-clones.h"
#include "tree-cfg.h"
#include "tree-dfa.h"
#include "tree-eh.h"
#include "tree-into-ssa.h"
#include "emit-rtl.h"
#include "cfgcleanup.h"
#include "except.h"
#include "tree-pretty-print.h"
#include "tree-ssa.h"
#include "tree-vector-builder.h"
#include "varasm.h"
#include "bversion.h"
#include "md5.h"

/* For the lists of passes/ir/arena.h. */
#define __auto_type auto /* NOLINT: C has it under this name */

#if BUILDING_GCC_MAJOR < 11
#error "tensoropt needs GCC 11 or later"
#endif

/* From optabs-tree.h, which needs a header that most versions do not install. */
bool supportable_convert_operation(enum tree_code, tree, tree, enum tree_code *);
bool expand_vec_cmp_expr_p(tree, tree, enum tree_code);

const bool MASKED_LOAD_TAKES_ELSE = BUILDING_GCC_MAJOR >= 15;

inline void silence_warnings(gimple *statement)
{
#if BUILDING_GCC_MAJOR >= 12
    suppress_warning(statement);
#else
    gimple_set_no_warning(statement, true);
#endif
}

inline void add_attribute(tree function, const char *name, tree value = NULL_TREE)
{
    DECL_ATTRIBUTES(function) = tree_cons(get_identifier(name), value, DECL_ATTRIBUTES(function));
}

/* The switch behind -w. */
inline bool &warnings_inhibited()
{
#if BUILDING_GCC_MAJOR >= 14
    return global_dc->m_inhibit_warnings;
#else
    return global_dc->dc_inhibit_warnings;
#endif
}

#endif
