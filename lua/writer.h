/* Writes values and operations as Lua that reads back exactly. The caller is in the C locale. */
#ifndef WEIR_LUA_WRITER_H
#define WEIR_LUA_WRITER_H

#include <stdio.h>
#include <weir/edit.h>

#define WEIR_POOL_PREFIX "pool/"

void weir_write_number(FILE *file, double number);
void weir_write_text(FILE *file, const char *text);
void weir_write_value(FILE *file, const weir_value *value);

/* `name`, or ["name"] if Lua would not take it bare. */
void weir_write_key(FILE *file, const char *name);

/* `:type{ ... }`. False, with nothing written, if Lua would not take the type as a method. */
bool weir_write_method(FILE *file, const weir_operation *operation);

/* One or more statements, with `separator` between them and no newline at the end. */
void weir_write_operation(FILE *file, const weir_operation *operation, const char *separator);

/* The end of an edit() whose options are written: its function, with the receipt's operations. */
void weir_write_edit_body(FILE *file, const weir_receipt *receipt);

/* Calls `write` in the C locale, and returns what it wrote, which the caller frees. `write` fills
 * in `error` if it returns false. */
char *weir_write_string(bool (*write)(FILE *file, const void *data, weir_error *error),
                        const void *data, weir_error *error);

#endif
