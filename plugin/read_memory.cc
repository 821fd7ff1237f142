/* Memory references, as address arithmetic with a load or a store. */
#include "plugin/reader.h"

static ssa_value *read_offset(reader *r, tree offset)
{
    return offset ? append_convert(r, SCALAR_I64, read_operand(r, offset)) : nullptr;
}

static ssa_value *displace(reader *r, ssa_value *address, ssa_value *offset)
{
    if (offset && offset->kind == SSA_CONSTANT && !offset->constant.integer)
        return address;
    ssa_value *sum = append_op(r, OP_ADD, SCALAR_I64, address, offset);
    if (sum)
        sum->is_pointer = true;
    return sum;
}

static ssa_value *displace_by(reader *r, ssa_value *address, int64_t bytes)
{
    return displace(r, address, make_integer(r, SCALAR_I64, bytes));
}

static ssa_value *read_member_address(reader *r, tree reference)
{
    tree field = TREE_OPERAND(reference, 1);
    if (DECL_BIT_FIELD(field))
        return nullptr;
    ssa_value *whole = read_address(r, TREE_OPERAND(reference, 0));
    tree offset = component_ref_field_offset(reference);
    int64_t more = tree_to_shwi(DECL_FIELD_BIT_OFFSET(field)) / BITS_PER_UNIT;
    if (offset && tree_fits_shwi_p(offset))
        return displace_by(r, whole, tree_to_shwi(offset) + more);
    return displace_by(r, displace(r, whole, read_offset(r, offset)), more);
}

static ssa_value *read_element_address(reader *r, tree reference)
{
    ssa_value *array = read_address(r, TREE_OPERAND(reference, 0));
    ssa_value *index = read_offset(r, TREE_OPERAND(reference, 1));
    ssa_value *size = read_offset(r, array_ref_element_size(reference));
    tree first = array_ref_low_bound(reference);
    if (!integer_zerop(first))
        index = append_op(r, OP_SUB, SCALAR_I64, index, read_offset(r, first));
    if (index && size && index->kind == SSA_CONSTANT && size->kind == SSA_CONSTANT)
        return displace_by(r, array,
                           (int64_t)((uint64_t)index->constant.integer * size->constant.integer));
    ssa_value *element = displace(r, array, append_op(r, OP_MUL, SCALAR_I64, index, size));
    if (element)
        element->is_subscript = true;
    return element;
}

ssa_value *read_address(reader *r, tree reference)
{
    if (!ADDR_SPACE_GENERIC_P(TYPE_ADDR_SPACE(TREE_TYPE(reference))))
        return nullptr;
    switch (TREE_CODE(reference)) {
    case MEM_REF:
        return displace_by(r, read_operand(r, TREE_OPERAND(reference, 0)),
                           wi::to_wide(TREE_OPERAND(reference, 1)).to_shwi());
    case COMPONENT_REF: return read_member_address(r, reference);
    case ARRAY_REF: return read_element_address(r, reference);
    case REALPART_EXPR:
    case VIEW_CONVERT_EXPR: return read_address(r, TREE_OPERAND(reference, 0));
    case IMAGPART_EXPR:
        return displace_by(r, read_address(r, TREE_OPERAND(reference, 0)),
                           int_size_in_bytes(TREE_TYPE(reference)));
    default: return read_object(r, reference);
    }
}

/* A base class has none. */
static const char *member_name(tree field)
{
    return DECL_NAME(field) ? library_member_name(IDENTIFIER_POINTER(DECL_NAME(field))) : "";
}

static const char *add_name(reader *r, const char *path, const char *name)
{
    if (!*name)
        return path;
    return path ? arena_format(r->arena, "%s.%s", path, name) : name;
}

/* GCC folds the way to a member into an offset, once its address has been taken. */
static const char *path_to_offset(reader *r, tree type, int64_t offset, const char *path)
{
    int64_t each = TREE_CODE(type) == ARRAY_TYPE ? int_size_in_bytes(TREE_TYPE(type)) : 0;
    if (path && each > 0)
        return path_to_offset(r, TREE_TYPE(type), offset % each,
                              arena_format(r->arena, "%s[%ld]", path, offset / each));
    if (TREE_CODE(type) != RECORD_TYPE)
        return path;
    for (tree field = TYPE_FIELDS(type); field; field = DECL_CHAIN(field)) {
        if (TREE_CODE(field) != FIELD_DECL || !tree_fits_shwi_p(DECL_FIELD_OFFSET(field)) ||
            !DECL_SIZE_UNIT(field) || !tree_fits_shwi_p(DECL_SIZE_UNIT(field)))
            continue;
        int64_t inside = offset - int_byte_position(field);
        if (inside >= 0 && inside < tree_to_shwi(DECL_SIZE_UNIT(field)))
            return path_to_offset(r, TREE_TYPE(field), inside,
                                  add_name(r, path, member_name(field)));
    }
    return path;
}

const char *read_member_name(reader *r, tree type, int64_t offset)
{
    return path_to_offset(r, type, offset, nullptr);
}

static const char *field_path(reader *r, tree reference)
{
    if (TREE_CODE(reference) == MEM_REF && !AGGREGATE_TYPE_P(TREE_TYPE(reference)))
        return path_to_offset(r, TREE_TYPE(TREE_TYPE(TREE_OPERAND(reference, 0))),
                              wi::to_wide(TREE_OPERAND(reference, 1)).to_shwi(), nullptr);
    if (!handled_component_p(reference))
        return nullptr;
    const char *outer = field_path(r, TREE_OPERAND(reference, 0));
    if (TREE_CODE(reference) == ARRAY_REF && outer && tree_fits_shwi_p(TREE_OPERAND(reference, 1)))
        return arena_format(r->arena, "%s[%ld]", outer, tree_to_shwi(TREE_OPERAND(reference, 1)));
    if (TREE_CODE(reference) == REALPART_EXPR || TREE_CODE(reference) == IMAGPART_EXPR)
        return add_name(r, outer, TREE_CODE(reference) == REALPART_EXPR ? "re" : "im");
    if (TREE_CODE(reference) != COMPONENT_REF)
        return outer;
    return add_name(r, outer, member_name(TREE_OPERAND(reference, 1)));
}

/* An access has a class only where it is made through its own type, or a struct around it. */
static alias_class read_alias_class(tree reference)
{
    tree type = TREE_TYPE(reference);
    if (!flag_strict_aliasing || !get_alias_set(reference) ||
        get_alias_set(reference) != get_alias_set(type))
        return ALIAS_ANY;
    if (POINTER_TYPE_P(type))
        return ALIAS_POINTER;
    return FLOAT_TYPE_P(type) ? ALIAS_REAL : ALIAS_INTEGER;
}

/* How each part of a reference lies in memory. */
struct cell {
    ssa_value *address;
    enum scalar type, stored_type; /* they differ for a Fortran logical, which is wide */
    bool is_complex;
};

static bool read_cell(reader *r, tree reference, cell *cell)
{
    cell->is_complex = TREE_CODE(TREE_TYPE(reference)) == COMPLEX_TYPE;
    tree type = cell->is_complex ? TREE_TYPE(TREE_TYPE(reference)) : TREE_TYPE(reference);
    if (!read_type(type, &cell->type) || reverse_storage_order_for_component_p(reference) ||
        (TREE_CODE(reference) == MEM_REF && REF_REVERSE_STORAGE_ORDER(reference)))
        return false;
    int bytes = (int)int_size_in_bytes(type);
    cell->stored_type =
        bytes == scalar_bytes(cell->type) ? cell->type : scalar_integer(bytes, true);
    cell->address = read_address(r, reference);
    return cell->address && bytes <= 8;
}

static ssa_value *append_access(reader *r, tree reference, const cell &cell, int part,
                                ssa_value *stored)
{
    ssa_value *address = displace_by(r, cell.address, (int64_t)part * scalar_bytes(cell.type));
    ssa_value *value = append(r, stored ? SSA_STORE : SSA_LOAD, cell.stored_type, address, stored);
    value->field = field_path(r, reference);
    if (cell.is_complex)
        value->field = add_name(r, value->field, part ? "im" : "re");
    value->alias = read_alias_class(reference);
    value->is_pointer = POINTER_TYPE_P(TREE_TYPE(reference));
    return value;
}

parts read_load(reader *r, tree reference)
{
    cell cell;
    if (!read_cell(r, reference, &cell))
        return {};
    ssa_value *real = append_access(r, reference, cell, 0, nullptr);
    real->cannot_fault = !tree_could_trap_p(reference);
    return {append_convert(r, cell.type, real),
            cell.is_complex ? append_access(r, reference, cell, 1, nullptr) : nullptr};
}

bool read_store(reader *r, tree reference, tree value)
{
    cell cell;
    parts stored = read_parts(r, value);
    if (!stored.real || !read_cell(r, reference, &cell))
        return false;
    append_access(r, reference, cell, 0, append_convert(r, cell.stored_type, stored.real));
    if (cell.is_complex)
        append_access(r, reference, cell, 1, stored.imaginary);
    return true;
}
