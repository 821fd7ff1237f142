/* What the source says of costs, read while it is still there: declared functions before they are
   inlined, and `omp target` constructs before they are outlined. */
#include "plugin/plugin.h"

#include "plugin/reader.h"

static const char PARAMETERS[] = "tensoropt parameters";
static const char TARGET[] = "tensoropt target";

enum { MAX_VALUE_DEPTH = 6 };

struct value_reader {
    struct arena *arena;
    hash_map<tree, gimple *> temporaries; /* before SSA: where each is assigned */
};

static const char *user_name(tree value)
{
    tree variable = TREE_CODE(value) == SSA_NAME ? SSA_NAME_VAR(value) : value;
    return variable && DECL_P(variable) && !DECL_ARTIFICIAL(variable) && DECL_NAME(variable)
               ? IDENTIFIER_POINTER(DECL_NAME(variable))
               : nullptr;
}

/* Fortran passes and reads its scalars through pointers. */
static const char *reference_name(struct arena *arena, tree reference)
{
    if (TREE_CODE(reference) == MEM_REF && integer_zerop(TREE_OPERAND(reference, 1)))
        return user_name(TREE_OPERAND(reference, 0));
    if (TREE_CODE(reference) != COMPONENT_REF)
        return user_name(reference);
    tree object = TREE_OPERAND(reference, 0);
    const char *base = reference_name(arena, object),
               *field = user_name(TREE_OPERAND(reference, 1));
    return base && field ? arena_format(arena, "%s%s%s", base,
                                        TREE_CODE(object) == MEM_REF ? "->" : ".", field)
                         : nullptr;
}

static const formula *value_formula(value_reader *r, tree value, int depth);

static const formula *assigned_formula(value_reader *r, gimple *assignment, int depth)
{
    if (!assignment || !is_gimple_assign(assignment) || depth > MAX_VALUE_DEPTH)
        return nullptr;
    tree_code code = gimple_assign_rhs_code(assignment);
    const formula *left = value_formula(r, gimple_assign_rhs1(assignment), depth + 1);
    if (!left || gimple_assign_single_p(assignment) || CONVERT_EXPR_CODE_P(code))
        return left;
    formula_kind kind = code == PLUS_EXPR        ? FORMULA_ADD
                        : code == MINUS_EXPR     ? FORMULA_SUB
                        : code == MULT_EXPR      ? FORMULA_MUL
                        : code == MAX_EXPR       ? FORMULA_MAX
                        : code == MIN_EXPR       ? FORMULA_MIN
                        : code == TRUNC_DIV_EXPR ? FORMULA_DIV
                                                 : FORMULA_KIND_COUNT;
    const formula *right = kind == FORMULA_KIND_COUNT
                               ? nullptr
                               : value_formula(r, gimple_assign_rhs2(assignment), depth + 1);
    if (!right)
        return nullptr;
    const formula *result = formula_join(r->arena, kind, left, right);
    return kind == FORMULA_DIV ? formula_new(r->arena, FORMULA_FLOOR, result, nullptr, nullptr)
                               : result;
}

/* A number if it is constant, or else in the user's names; null if neither. */
static const formula *value_formula(value_reader *r, tree value, int depth)
{
    if (TREE_CODE(value) == ADDR_EXPR && lang_GNU_Fortran())
        value = TREE_OPERAND(value, 0);
    if (TREE_CODE(value) == CONST_DECL && DECL_INITIAL(value))
        value = DECL_INITIAL(value);
    if (TREE_CODE(value) == INTEGER_CST)
        return formula_integer(r->arena, int_cst_value(value));
    if (TREE_CODE(value) == REAL_CST) {
        char digits[32];
        real_to_decimal(digits, TREE_REAL_CST_PTR(value), sizeof digits, 7, 1);
        return formula_parse(r->arena, digits);
    }
    gimple **temporary = r->temporaries.get(value);
    const formula *assigned =
        assigned_formula(r,
                         TREE_CODE(value) == SSA_NAME ? SSA_NAME_DEF_STMT(value)
                         : temporary                  ? *temporary
                                                      : nullptr,
                         depth);
    const char *digits = assigned ? formula_evaluate(r->arena, assigned, sizes{}).digits : nullptr;
    const char *name = reference_name(r->arena, value);
    return digits ? formula_leaf(r->arena, FORMULA_NUMBER, digits)
           : name ? formula_leaf(r->arena, FORMULA_NAME, name)
                  : assigned;
}

static call_argument describe_argument(tree type, const formula *value)
{
    call_argument argument = {value, 0, POINTER_TYPE_P(type), false};
    tree element = strip_array_types(argument.is_pointer ? TREE_TYPE(type) : type);
    argument.elem_bytes = (int)MAX(int_size_in_bytes(element), 0);
    argument.is_float = FLOAT_TYPE_P(element);
    return argument;
}

static struct strings own_parameter_names(struct arena *arena, tree function)
{
    struct strings names = {};
    for (tree parameter = DECL_ARGUMENTS(function); parameter; parameter = DECL_CHAIN(parameter))
        PUSH(arena, names, user_name(parameter) ?: "");
    return names;
}

/* As the declaration with the attribute has them: another may name them differently. */
static struct strings parameter_names(struct arena *arena, tree function)
{
    tree noted = lookup_attribute(PARAMETERS, DECL_ATTRIBUTES(function));
    if (!noted)
        return own_parameter_names(arena, function);
    struct strings names = {};
    for (tree name = TREE_VALUE(noted); name; name = TREE_CHAIN(name))
        PUSH(arena, names, TREE_STRING_POINTER(TREE_VALUE(name)));
    return names;
}

static tree prepend_text(const char *text, tree list)
{
    return tree_cons(NULL_TREE, build_string((int)strlen(text) + 1, text), list);
}

/* The attribute is handled before a prototype has its parameters. */
static void check_declaration(void *declaration, void *)
{
    tree function = (tree)declaration;
    if (!function || TREE_CODE(function) != FUNCTION_DECL || !DECL_ATTRIBUTES(function) ||
        lookup_attribute(PARAMETERS, DECL_ATTRIBUTES(function)))
        return;
    struct arena arena = {};
    const char *settings = attribute_settings(&arena, function);
    if (settings && settings_declare_costs(&arena, settings)) {
        struct strings names = own_parameter_names(&arena, function);
        if (const char *cause = costs_error(&arena, settings, names))
            error_at(DECL_SOURCE_LOCATION(function), "tensoropt: %s", cause);
        tree list = NULL_TREE;
        for (int n = names.count - 1; n >= 0; n--)
            list = prepend_text(names.at[n], list);
        add_attribute(function, PARAMETERS, list);
    }
    arena_free(&arena);
}

struct declared_use describe_definition(struct arena *arena, tree function)
{
    function = DECL_ORIGIN(function);
    struct declared_use use = {
        describe_owner(arena, function), parameter_names(arena, function), {}, true};
    for (tree parameter = DECL_ARGUMENTS(function); parameter; parameter = DECL_CHAIN(parameter)) {
        const char *name = user_name(parameter);
        PUSH(arena, use.arguments,
             describe_argument(TREE_TYPE(parameter),
                               name ? formula_leaf(arena, FORMULA_NAME, name) : nullptr));
    }
    return use;
}

/* GIMPLE drops casts between pointers, so the prototype knows better, unless it says `void *`. */
static struct declared_use describe_call(struct arena *arena, gcall *call)
{
    tree callee = gimple_call_fndecl(call), types = TYPE_ARG_TYPES(TREE_TYPE(callee));
    struct declared_use use = {
        describe_owner(arena, callee), parameter_names(arena, callee), {}, false};
    value_reader r;
    r.arena = arena;
    for (unsigned a = 0; a < gimple_call_num_args(call);
         a++, types = types ? TREE_CHAIN(types) : types) {
        tree value = gimple_call_arg(call, a);
        const formula *given = value_formula(&r, value, 0);
        call_argument argument =
            describe_argument(types ? TREE_VALUE(types) : void_type_node, given);
        PUSH(arena, use.arguments,
             argument.elem_bytes ? argument : describe_argument(TREE_TYPE(value), given));
    }
    return use;
}

static bool may_be_declared(tree function)
{
    return function && DECL_NAME(function) &&
           !strchr(IDENTIFIER_POINTER(DECL_NAME(function)), '.') &&
           (unit_has_manifest(current_unit()) || has_tensoropt_attribute(function));
}

static void estimate_use(function *fun, gcall *call)
{
    struct arena arena = {};
    struct declared_use use =
        call ? describe_call(&arena, call) : describe_definition(&arena, fun->decl);
    struct function_request request = describe_function(&arena, fun);
    request.name = describe_owner(&arena, fun->decl).name;
    request.place = read_place(call ? gimple_location(call) : DECL_SOURCE_LOCATION(fun->decl));
    print_messages(estimate_declared(&arena, current_unit(), &request, &use));
    arena_free(&arena);
}

void estimate_declared_uses(function *fun)
{
    if (may_be_declared(fun->decl))
        estimate_use(fun, nullptr);
    basic_block block;
    FOR_EACH_BB_FN (block, fun)
        for (auto at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
            if (gcall *call = dyn_cast<gcall *>(gsi_stmt(at)))
                if (may_be_declared(gimple_call_fndecl(call)))
                    estimate_use(fun, call);
}

void register_declaration_checks(const char *plugin_name)
{
    register_callback(plugin_name, PLUGIN_FINISH_DECL, check_declaration, nullptr);
    register_callback(plugin_name, PLUGIN_FINISH_PARSE_FUNCTION, check_declaration, nullptr);
}

struct target_reader {
    value_reader values;
    struct offloads found = {};
    bool is_in_target = false;
};

static int clause_number(tree clauses, omp_clause_code code, int otherwise)
{
    tree clause = omp_find_clause(clauses, code);
    tree value = clause ? OMP_CLAUSE_OPERAND(clause, 0) : NULL_TREE;
    return value && tree_fits_shwi_p(value) && IN_RANGE(tree_to_shwi(value), 1, INT_MAX)
               ? (int)tree_to_shwi(value)
               : otherwise;
}

static const formula *mapped_bytes(value_reader *r, tree clauses)
{
    const formula *sum = nullptr;
    for (tree map = clauses; (map = omp_find_clause(map, OMP_CLAUSE_MAP));
         map = OMP_CLAUSE_CHAIN(map)) {
        gomp_map_kind kind = OMP_CLAUSE_MAP_KIND(map);
        int trips =
            kind >= GOMP_MAP_LAST ? 0 : !!GOMP_MAP_COPY_TO_P(kind) + !!GOMP_MAP_COPY_FROM_P(kind);
        tree size = OMP_CLAUSE_SIZE(map) ?: TYPE_SIZE_UNIT(TREE_TYPE(OMP_CLAUSE_DECL(map)));
        const formula *bytes = trips && size ? value_formula(r, size, 0) : nullptr;
        if (trips && !bytes)
            return nullptr;
        while (trips--)
            sum = formula_join(r->arena, FORMULA_ADD, sum, bytes);
    }
    return sum ?: formula_integer(r->arena, 0);
}

/* Of a loop that counts up by one, or of several that are collapsed. */
static const formula *shared_iterations(value_reader *r, gomp_for *loop)
{
    const formula *product = nullptr;
    for (size_t d = 0; d < gimple_omp_for_collapse(loop); d++) {
        const formula *first = value_formula(r, gimple_omp_for_initial(loop, d), 0);
        const formula *end = value_formula(r, gimple_omp_for_final(loop, d), 0);
        tree_code test = gimple_omp_for_cond(loop, d);
        if (!first || !end || !integer_onep(TREE_OPERAND(gimple_omp_for_incr(loop, d), 1)) ||
            test == GT_EXPR || test == GE_EXPR)
            return nullptr;
        end = formula_join(r->arena, FORMULA_ADD, end, formula_integer(r->arena, test == LE_EXPR));
        product = formula_join(r->arena, FORMULA_MUL, product,
                               formula_join(r->arena, FORMULA_SUB, end, first));
    }
    return product;
}

static void note_construct(target_reader *r, gimple *statement)
{
    struct offload *offload = &r->found.at[r->found.count - 1];
    if (gimple_code(statement) == GIMPLE_OMP_FOR && !offload->iterations)
        offload->iterations = shared_iterations(&r->values, as_a<gomp_for *>(statement));
    if (gimple_code(statement) == GIMPLE_OMP_PARALLEL)
        offload->thread_limit = clause_number(gimple_omp_parallel_clauses(statement),
                                              OMP_CLAUSE_NUM_THREADS, offload->thread_limit);
    if (gimple_code(statement) == GIMPLE_OMP_TEAMS) {
        tree clauses = gimple_omp_teams_clauses(statement);
        offload->teams = clause_number(clauses, OMP_CLAUSE_NUM_TEAMS, 0);
        offload->thread_limit =
            clause_number(clauses, OMP_CLAUSE_THREAD_LIMIT, offload->thread_limit);
    }
}

static tree visit_statement(gimple_stmt_iterator *at, bool *is_handled, walk_stmt_info *walk)
{
    target_reader *r = (target_reader *)walk->info;
    gimple *statement = gsi_stmt(*at);
    if (is_gimple_assign(statement) && !user_name(gimple_assign_lhs(statement)))
        r->values.temporaries.put(gimple_assign_lhs(statement), statement);
    if (gimple_code(statement) == GIMPLE_OMP_FOR)
        walk_gimple_seq(gimple_omp_for_pre_body(statement), visit_statement, nullptr, walk);
    if (r->is_in_target)
        note_construct(r, statement);
    *is_handled = gimple_code(statement) == GIMPLE_OMP_TARGET &&
                  gimple_omp_target_kind(statement) == GF_OMP_TARGET_KIND_REGION;
    if (*is_handled) {
        tree clauses = gimple_omp_target_clauses(statement);
        PUSH(r->values.arena, r->found,
             (offload{LOCATION_LINE(gimple_location(statement)), 0,
                      clause_number(clauses, OMP_CLAUSE_THREAD_LIMIT, 0),
                      mapped_bytes(&r->values, clauses), nullptr}));
        r->is_in_target = true;
        walk_gimple_seq(gimple_omp_body(statement), visit_statement, nullptr, walk);
        r->is_in_target = false;
    }
    return NULL_TREE;
}

/* They are kept as attributes, which the outlined functions inherit, and which outlast -flto. */
void note_target_constructs(function *fun)
{
    if (!flag_openmp)
        return;
    struct arena arena = {};
    target_reader r;
    r.values.arena = &arena;
    walk_stmt_info walk = {};
    walk.info = &r;
    walk_gimple_seq(gimple_body(fun->decl), visit_statement, nullptr, &walk);
    FOR_EACH (offload, r.found)
        add_attribute(fun->decl, TARGET, prepend_text(offload_text(&arena, offload), NULL_TREE));
    arena_free(&arena);
}

/* Of the constructs in its parent, an outlined function comes from the last that starts no later.
 */
const struct offload *describe_offload(struct arena *arena, tree function)
{
    tree attributes = DECL_ATTRIBUTES(function);
    if (!DECL_ARTIFICIAL(function) || (!lookup_attribute("omp target entrypoint", attributes) &&
                                       !lookup_attribute("omp declare target", attributes)))
        return nullptr;
    for (tree a = attributes; (a = lookup_attribute(TARGET, a)); a = TREE_CHAIN(a)) {
        const struct offload *offload =
            offload_parse(arena, TREE_STRING_POINTER(TREE_VALUE(TREE_VALUE(a))));
        if (offload->line <= DECL_SOURCE_LINE(function))
            return offload;
    }
    return nullptr;
}
