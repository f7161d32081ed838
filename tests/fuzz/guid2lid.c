/* The LID cache: whatever is read from it must survive being written and read again. */
#include "sm/master/lids.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lid_book *books = xcalloc(2, sizeof *books);
    struct error error;
    lid_book_parse(&books[0], (const char *)data, size, &error);
    char *text = lid_book_format(&books[0]);
    if (lid_book_parse(&books[1], text, strlen(text), &error) != BOOK_READ ||
        memcmp(books[0].owner, books[1].owner, sizeof books->owner) != 0)
        abort();
    free(text);
    free(books);
    return 0;
}
