/* /dev/fakeib: the bridge's end of an adapter. */
#include "fakeib.h"

#include <linux/miscdevice.h>
#include <linux/poll.h>

static DEFINE_SPINLOCK(outbox_lock);

struct outgoing *outgoing_new(enum wire_type type, const void *data, size_t length)
{
    struct outgoing *outgoing = kzalloc(sizeof *outgoing, GFP_ATOMIC);

    if (!outgoing)
        return NULL;
    outgoing->message.type = type;
    outgoing->message.length = length;
    memcpy(outgoing->message.data, data, length);
    return outgoing;
}

void outgoing_send(struct adapter *adapter, struct outgoing *outgoing)
{
    unsigned long flags;

    spin_lock_irqsave(&outbox_lock, flags);
    list_add_tail(&outgoing->link, &adapter->outbox);
    spin_unlock_irqrestore(&outbox_lock, flags);
    wake_up(&adapter->readers);
}

static int wire_open(struct inode *inode, struct file *file)
{
    struct adapter *adapter = ib_alloc_device(adapter, ib);

    if (!adapter)
        return -ENOMEM;
    INIT_LIST_HEAD(&adapter->qps);
    INIT_LIST_HEAD(&adapter->outbox);
    init_waitqueue_head(&adapter->readers);
    mutex_init(&adapter->sma_lock);
    init_completion(&adapter->sma_answered);
    file->private_data = adapter;
    return 0;
}

static int wire_release(struct inode *inode, struct file *file)
{
    struct adapter *adapter = file->private_data;
    struct outgoing *outgoing, *next;

    adapter->unplugged = true;
    complete_all(&adapter->sma_answered);
    if (adapter->registered)
        ib_unregister_device(&adapter->ib);
    list_for_each_entry_safe (outgoing, next, &adapter->outbox, link)
        kfree(outgoing);
    ib_dealloc_device(&adapter->ib);
    return 0;
}

static ssize_t wire_read(struct file *file, char __user *buffer, size_t room, loff_t *offset)
{
    struct adapter *adapter = file->private_data;
    struct outgoing *outgoing;
    ssize_t result;

    spin_lock_irq(&outbox_lock);
    outgoing = list_first_entry_or_null(&adapter->outbox, struct outgoing, link);
    if (outgoing)
        list_del(&outgoing->link);
    spin_unlock_irq(&outbox_lock);
    if (!outgoing)
        return -EAGAIN;
    result = min(room, WIRE_HEADER_BYTES + outgoing->message.length);
    if (copy_to_user(buffer, &outgoing->message, result))
        result = -EFAULT;
    kfree(outgoing);
    return result;
}

static int take_message(struct adapter *adapter, const struct wire_message *message)
{
    if (message->type == WIRE_PORT && message->length == sizeof(struct wire_port))
        return port_update(adapter, (const void *)message->data);
    if (message->type == WIRE_LOCAL_SMP && message->length == WIRE_MAD_BYTES) {
        memcpy(adapter->sma_answer, message->data, WIRE_MAD_BYTES);
        complete(&adapter->sma_answered);
        return 0;
    }
    if (message->type != WIRE_PACKET)
        return -EINVAL;
    queues_receive(adapter, message);
    return 0;
}

static ssize_t wire_write(struct file *file, const char __user *buffer, size_t size, loff_t *offset)
{
    struct wire_message *message;
    int error = -EINVAL;

    if (size < WIRE_HEADER_BYTES || size > sizeof *message)
        return error;
    message = memdup_user(buffer, size);
    if (IS_ERR(message))
        return PTR_ERR(message);
    if (message->length == size - WIRE_HEADER_BYTES)
        error = take_message(file->private_data, message);
    kfree(message);
    return error ? error : size;
}

static __poll_t wire_poll(struct file *file, poll_table *table)
{
    struct adapter *adapter = file->private_data;

    poll_wait(file, &adapter->readers, table);
    return list_empty(&adapter->outbox) ? 0 : EPOLLIN;
}

static const struct file_operations wire_ops = {
    .owner = THIS_MODULE,
    .open = wire_open,
    .release = wire_release,
    .read = wire_read,
    .write = wire_write,
    .poll = wire_poll,
};

static struct miscdevice wire = {.minor = MISC_DYNAMIC_MINOR, .name = "fakeib", .fops = &wire_ops};

module_misc_device(wire);
MODULE_LICENSE("GPL"); /* the kernel keeps some of its symbols from any other module */
