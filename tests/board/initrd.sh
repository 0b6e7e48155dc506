#!/bin/busybox sh
# The initrd's only program: load the drivers for the disk, and hand over to the system on it.
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
for module in /modules/*; do insmod "$module"; done
while [ ! -e /dev/vda ]; do sleep 0.1; done
mount -t ext4 /dev/vda /root
exec switch_root /root "${system:-/sbin/init}"
